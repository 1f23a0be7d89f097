import { z } from "zod";
import { newPassword } from "../../access/accounts/password.ts";
import type { ApiError } from "../../platform/errors.ts";
import { validate } from "../../platform/http/validation.ts";
import { orShowAgain } from "../exchange.ts";
import { Heading } from "../ui/blocks.tsx";
import { Button, Form, Input } from "../ui/controls.tsx";
import type { Screen, Visit } from "../visit.tsx";
import { PASSWORD_HINT } from "./sign_in.tsx";

export const passwordScreens: Screen[] = [{
  path: "/password",
  scopes: [],
  get: (visit) => show(visit),
  post: change,
}];

function show(visit: Visit, refusal?: ApiError): Promise<Response> {
  return visit.page(
    { title: "Change password", section: null, refusal },
    (
      <>
        <Heading title="Change password" lead="This signs you out everywhere else." />
        <div class="card narrow">
          <Form
            id="password"
            action={visit.link("/password")}
            refusal={refusal}
            class="card-body stack"
          >
            <Input
              name="email"
              label="Email"
              autocomplete="username"
              value={visit.actor.account.email}
              readonly
            />
            <Input
              name="current"
              label="Current password"
              type="password"
              autocomplete="current-password"
            />
            <Input
              name="password"
              label="New password"
              type="password"
              autocomplete="new-password"
              hint={PASSWORD_HINT}
            />
            <div class="actions">
              <Button look="primary">Change password</Button>
            </div>
          </Form>
        </div>
      </>
    ),
  );
}

async function change(visit: Visit): Promise<Response> {
  const posted = await visit.posted();
  return orShowAgain(async () => {
    const { password } = validate(z.object({ password: newPassword }), {
      password: posted.text("password"),
    });
    const { sessions } = visit.services;
    visit.setSession(
      await sessions.changePassword(
        visit.actor.account,
        posted.text("current"),
        password,
        visit.client,
      ),
    );
    return visit.go("", "Your password is changed.");
  }, (refusal) => show(visit, refusal));
}
