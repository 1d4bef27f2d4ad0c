package model

import (
	"fmt"
	"io"
	"net/http"

	"github.com/klauspost/compress/zstd"
)

// Account is the ChatGPT account that the server knows.
const Account = "made-up-account"

// serveChatGPT adds what Codex and Pi need when they are logged in to ChatGPT.
func (s *Server) serveChatGPT(mux *http.ServeMux) {
	mux.Handle("POST /backend-api/codex/responses", s.handler(api{parseOpenAI, answerOpenAI}))
	mux.HandleFunc("GET /backend-api/wham/accounts/check", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, encode(object{"accounts": []object{
			{"id": Account, "workspace_backend_origin": "https://" + r.Host, "account_routing_override": "NO_CONSTRAINT"},
		}}))
	})
	// Codex asks for a new token when its own is refused.
	mux.HandleFunc("POST /oauth/token", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, Step{status: http.StatusUnauthorized, problem: object{"code": "refresh_token_expired"}})
	})
	// Both try a websocket first. With this status they go on to POST at once.
	for _, route := range []string{"GET /v1/responses", "GET /backend-api/codex/responses"} {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUpgradeRequired) })
	}
}

// readBody returns a request's body, which is compressed if it is for ChatGPT.
func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "zstd" {
		return io.ReadAll(r.Body)
	}
	plain, err := zstd.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	return io.ReadAll(plain)
}
