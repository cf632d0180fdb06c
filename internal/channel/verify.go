package channel

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/oncebird/bird/internal/jsondec"
	"github.com/oncebird/bird/internal/wire"
)

// The paths of Verify.
const (
	VerificationsPath = "/v1/verify/verifications"
	NextChannelPath   = VerificationsPath + "/next-channel"
	CheckPath         = VerificationsPath + "/check"
)

// askThePerson is all that there is to do, as no read shows a code.
func askThePerson([]byte) Caution {
	return Caution{Advice: "a code may have gone, so send another, under a new key, only if the person asks for it"}
}

// withinCooldown allows a resend while Bird would send no second code, which is for a minute.
func withinCooldown(body []byte) Caution {
	caution := askThePerson(body)
	caution.Window, caution.Timeout = 50*time.Second, 20*time.Second
	return caution
}

// IsCheck reports whether a request checks a code, however its path is written.
func IsCheck(r wire.Request) bool {
	const ending = "/verifications/check"
	path, _ := url.PathUnescape(r.Endpoint()) // one that does not unescape is never sent
	return r.Method == http.MethodPost && strings.EqualFold(path[max(len(path)-len(ending), 0):], ending)
}

// CheckResult is the answer to the check of a code. It asks more of a pass, since much
// that is not Bird answers {"success":true}.
func CheckResult(a Answer) bool {
	success := string(jsondec.Member(a.JSON, "success"))
	return success == "false" || success == "true" && hasID(jsondec.Member(a.JSON, "verification"))
}

// CheckFailed reports whether a 2xx says that the code was not accepted.
func CheckFailed(answer []byte) bool {
	return jsondec.Valid(answer) && string(jsondec.Member(answer, "success")) == "false"
}
