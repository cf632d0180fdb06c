package channel

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/oncebird/bird/internal/jsondec"
)

// ErrDeclined is matched by the error of a call whose answer has a [Decline].
var ErrDeclined = errors.New("the answer says no")

// Decline is the no in an answer with a status of success.
type Decline struct {
	Reason  string
	Details []Detail
	// Partial is set if the rest of the request took effect.
	Partial bool
}

// Detail is one thing that Bird did not take.
type Detail struct{ Param, Message string }

// CanDecline reports whether a 2xx can say no to the request.
func (r Route) CanDecline() bool { return r.declined != nil }

// Declined returns nil unless a 2xx says no. It needs [Route.CanDecline].
func (r Route) Declined(answer []byte) *Decline {
	if !jsondec.Valid(answer) || jsondec.CheckSize(answer) != nil {
		return nil
	}
	return r.declined(answer)
}

func notApplied(answer []byte) *Decline {
	if string(jsondec.Member(answer, "applied")) != "false" {
		return nil
	}
	return &Decline{Reason: "the change to the preference was not applied"}
}

func notValid(answer []byte) *Decline {
	if string(jsondec.Member(answer, "valid")) != "false" {
		return nil
	}
	var result struct {
		Errors []struct{ Language, Field, Message string }
	}
	jsondec.Lenient(answer, &result)
	d := &Decline{Reason: "the template is not valid"}
	for _, fault := range result.Errors {
		d.Details = append(d.Details, Detail{dotted(fault.Language, fault.Field), fault.Message})
	}
	return d
}

func failedContacts(answer []byte) *Decline {
	var result struct {
		Data []struct {
			Status string
			Error  Detail
		}
	}
	jsondec.Lenient(answer, &result)
	var failed []Detail
	for i, item := range result.Data {
		if item.Status == "failed" {
			failed = append(failed, Detail{dotted(fmt.Sprintf("contacts[%d]", i), item.Error.Param), item.Error.Message})
		}
	}
	if failed == nil {
		return nil
	}
	return &Decline{Reason: fmt.Sprintf("%d of %d contacts failed", len(failed), len(result.Data)), Details: failed, Partial: len(failed) < len(result.Data)}
}

func failedTest(answer []byte) *Decline {
	var result struct {
		Status, Error string
		Answered      int `json:"response_status_code"`
	}
	if jsondec.Lenient(answer, &result); result.Status != "failed" {
		return nil
	}
	reason := "the test event was not delivered"
	if result.Answered != 0 {
		reason += fmt.Sprint(", as the endpoint answered ", result.Answered)
	}
	return &Decline{Reason: because(reason, result.Error)}
}

// failedBroadcast is nil for one that failed on the way, as that has taken effect.
func failedBroadcast(answer []byte) *Decline {
	var broadcast struct {
		Status    string
		Reason    string `json:"failure_reason"`
		Detail    string `json:"failure_detail"`
		StartedAt string `json:"started_at"`
		SentCount int    `json:"sent_count"`
	}
	if jsondec.Lenient(answer, &broadcast); broadcast.Status != "failed" || broadcast.StartedAt != "" || broadcast.SentCount > 0 {
		return nil
	}
	return &Decline{Reason: because("the broadcast failed before it started", broadcast.Reason, broadcast.Detail)}
}

func failedOrder(answer []byte) *Decline {
	var order struct {
		Status string
		Reason string `json:"failure_reason"`
	}
	if jsondec.Lenient(answer, &order); order.Status != "failed" {
		return nil
	}
	return &Decline{Reason: because("the order failed", order.Reason)}
}

func failedVerification(answer []byte) *Decline {
	if string(jsondec.Member(answer, "status")) != `"failed"` {
		return nil
	}
	return &Decline{Reason: "the number's verification has failed; delete the number, and create it again"}
}

// notReady leaves out the warnings, which do not stop a broadcast.
func notReady(answer []byte) *Decline {
	if string(jsondec.Member(answer, "ready_for_admission")) != "false" {
		return nil
	}
	var result struct {
		Problems []struct{ Severity, Pointer, Site, Code string }
	}
	jsondec.Lenient(answer, &result)
	d := &Decline{Reason: "the broadcast is not ready to be sent"}
	for _, problem := range result.Problems {
		if problem.Severity != "warning" {
			d.Details = append(d.Details, Detail{cmp.Or(problem.Pointer, problem.Site), problem.Code})
		}
	}
	return d
}

// because adds the causes that Bird gave.
func because(what string, causes ...string) string {
	for _, cause := range causes {
		if cause != "" {
			what += ": " + cause
		}
	}
	return what
}

func dotted(outer, inner string) string { return strings.Trim(outer+"."+inner, ".") }
