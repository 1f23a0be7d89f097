// A complete receiver for Postern's event webhooks. docs/receivers.md explains each step.
// Usage: WEBHOOK_SECRET=whsec_… go run .
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const maxBytes = 1 << 20

// Only the fields that are needed. encoding/json passes over the rest.
type event struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Test   bool   `json:"test"`
	Object struct {
		ID any `json:"id"` // A string or a number.
	} `json:"object"`
}

// Your work goes here. Return an error to get a retry.
func handle(e event) error {
	if e.Type == "card.created" && !e.Test {
		fmt.Printf("handled %s: card %v\n", e.ID, e.Object.ID)
	} else {
		fmt.Printf("ignored %s: %s\n", e.ID, e.Type)
	}
	return nil
}

type receiver struct {
	verifier   *standardwebhooks.Webhook
	seenDir    string
	oneAtATime sync.Mutex
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxBytes))
	if err != nil {
		w.WriteHeader(http.StatusRequestEntityTooLarge)
		return
	}
	// The signature covers the exact bytes, so nothing may parse them first.
	if r.verifier.Verify(body, request.Header) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if err := r.handleOnce(request.Header.Get("webhook-id"), body); err != nil {
		log.Print(err)
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (r *receiver) handleOnce(id string, body []byte) error {
	r.oneAtATime.Lock()
	defer r.oneAtATime.Unlock()
	marker := filepath.Join(r.seenDir, fmt.Sprintf("%x", sha256.Sum256([]byte(id))))
	if _, err := os.Stat(marker); err == nil {
		fmt.Println("repeat", id)
		return nil
	}
	var e event
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber() // A float64 would round a long id.
	if err := decoder.Decode(&e); err != nil {
		return err
	}
	if err := handle(e); err != nil {
		return err
	}
	// After the work, so that a crash in between repeats the event rather than loses it.
	if err := flush(marker, os.O_CREATE|os.O_WRONLY); err != nil {
		return err
	}
	return flush(r.seenDir, os.O_RDONLY)
}

func flush(path string, flags int) error {
	file, err := os.OpenFile(path, flags, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

func setting(name, fallback string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return fallback
}

func main() {
	secret := os.Getenv("WEBHOOK_SECRET")
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil || !strings.HasPrefix(secret, "whsec_") {
		fmt.Fprintln(os.Stderr, "Set WEBHOOK_SECRET to the webhook's secret, which starts with whsec_.")
		os.Exit(2)
	}
	handler := &receiver{verifier: verifier, seenDir: setting("SEEN_DIR", "seen")}
	if err := os.MkdirAll(handler.seenDir, 0o755); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+setting("PORT", "9000"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}
