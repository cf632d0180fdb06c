package channel

import (
	"net/http"

	"github.com/oncebird/bird/internal/jsondec"
)

// The paths of Verify.
const (
	VerificationsPath = "/v1/verify/verifications"
	NextChannelPath   = VerificationsPath + "/next-channel"
	CheckPath         = VerificationsPath + "/check"
)

// Bird lists no verifications, so none can be looked up. The check is left out of the
// table: its answer can be a refusal, which only VerifyService.Check makes an error of.
var verify = channel{endpoints: []endpoint{
	{method: http.MethodPost, path: VerificationsPath, kind: sendOne, acceptance: Item},
	{method: http.MethodPost, path: NextChannelPath, acceptance: Item},
}}

// CheckResult is the answer to the check of a code. It asks more of a pass, since much
// that is not Bird answers {"success":true}.
func CheckResult(a Answer) bool {
	success := string(jsondec.Member(a.JSON, "success"))
	return success == "false" || success == "true" && hasID(jsondec.Member(a.JSON, "verification"))
}
