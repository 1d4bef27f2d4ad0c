package agentcli

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/testkit/model"
)

// DefaultModels is what each CLI of NewSubscribedHome chooses by itself.
var DefaultModels = map[string]string{"claude": "claude-opus-5-6", "codex": "gpt-6.3-astra", "pi": "gpt-6.2-sol"}

// NewSubscribedHome is NewHome with the CLIs as people have them: each has its
// own choice of model, its own retries, and a login to a subscription, which is
// made up. Claude Code's is Claude Max, and that of Codex and Pi is ChatGPT.
//
// A CLI that is logged in also calls its maker about other things. So server is
// their proxy too, and passes nothing on.
func NewSubscribedHome(t testing.TB, server *model.Server, names ...string) Home {
	t.Helper()
	home := newHome(t, subscriptions(server.URL), names)
	home.Env = home.Env.With("HTTPS_PROXY="+server.URL, "HTTP_PROXY="+server.URL, "NO_PROXY=127.0.0.1,localhost")
	return home
}

func subscriptions(url string) map[string]setup {
	expiry := time.Now().AddDate(1, 0, 0)
	claims := fmt.Appendf(nil, chatGPTClaims, expiry.Unix(), model.Account)
	token := "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".made-up" // a JWT that nobody signed
	return map[string]setup{
		"claude": {
			env: []string{
				"ANTHROPIC_BASE_URL=" + url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
			},
			files: files{".claude.json": claudeAccount, ".claude/.credentials.json": fmt.Sprintf(claudeLogin, expiry.UnixMilli())},
		},
		"codex": {
			env: []string{"CODEX_REFRESH_TOKEN_URL_OVERRIDE=" + url + "/oauth/token"},
			files: files{
				".codex/config.toml": fmt.Sprintf(codexChatGPTConfig, url),
				".codex/auth.json":   fmt.Sprintf(codexLogin, token, model.Account, time.Now().Format(time.RFC3339)),
			},
		},
		"pi": {
			env: []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
			files: files{
				".pi/agent/models.json": fmt.Sprintf(`{"providers": {"openai-codex": {"baseUrl": "%s/backend-api"}}}`, url),
				".pi/agent/auth.json":   fmt.Sprintf(piLogin, token, expiry.UnixMilli(), model.Account),
			},
		},
	}
}

const claudeAccount = `{"hasCompletedOnboarding": true, "oauthAccount": {
	"emailAddress": "person@example.invalid",
	"accountUuid": "00000000-0000-4000-8000-000000000001", "organizationUuid": "00000000-0000-4000-8000-000000000002"
}}`

const claudeLogin = `{"claudeAiOauth": {
	"accessToken": "sk-ant-oat01-made-up", "refreshToken": "made-up", "expiresAt": %d,
	"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"
}}`

const chatGPTClaims = `{"exp": %d, "email": "person@example.invalid", "https://api.openai.com/auth": {
	"chatgpt_plan_type": "pro", "chatgpt_account_id": %[2]q, "chatgpt_user_id": %[2]q
}}`

const codexLogin = `{"auth_mode": "chatgpt", "last_refresh": %[3]q, "tokens": {
	"id_token": %[1]q, "access_token": %[1]q, "refresh_token": "made-up", "account_id": %[2]q
}}`

const codexChatGPTConfig = `openai_base_url = "%[1]s/v1"
chatgpt_base_url = "%[1]s/backend-api/"
` + codexOffline

const piLogin = `{"openai-codex": {"type": "oauth", "access": %q, "refresh": "made-up", "expires": %d, "accountId": %q}}`
