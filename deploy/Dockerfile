# From the root of the checkout: docker build -f deploy/Dockerfile -t postern .
FROM denoland/deno:2.9.6 AS build
WORKDIR /build
COPY deno.json deno.lock main.ts ./
COPY src src
RUN deno task bundle

FROM denoland/deno:2.9.6
COPY --from=build /build/dist/postern.js /app/postern.js
RUN install -d -o deno -g deno -m 700 /data /backups
USER deno
ENV POSTERN_DATA=/data POSTERN_HOST=0.0.0.0 PORT=8000 DENO_NO_UPDATE_CHECK=1
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["deno", "eval", "Deno.exit((await fetch(`http://127.0.0.1:${Deno.env.get('PORT')}/readyz`)).ok ? 0 : 1)"]
ENTRYPOINT ["deno", "run", "--v8-flags=--heap-growing-percent=60", "--unstable-kv", "--unstable-cron", "--allow-net", "--allow-env", "--allow-read=/data,/backups", "--allow-write=/data,/backups", "/app/postern.js"]
CMD ["serve"]
