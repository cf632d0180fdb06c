package bird

import (
	"fmt"

	"github.com/oncebird/bird/internal/callflow"
)

// Say returns a sequence that speaks text and hangs up. The language is a tag
// such as "nl" or "pt-BR", and "en" when empty. A locale such as "pt_BR.UTF-8" works too.
//
// A node speaks 160 bytes, so a longer text is split at sentences, clauses, words or syllables.
// A call is refused, before it is sent, if its text is blank or takes over 14 such parts, or if
// its language is no tag.
//
// Bird's schema does not describe nodes. These follow what independent
// integrations agree on, and are not confirmed.
func Say(text, language string) VoiceSequence {
	nodes, err := callflow.Say(text, language)
	return inlineSequence("Say", nodes, err)
}

// Ask returns a sequence that speaks text, waits 10 seconds for one key, and hangs up. The
// digits are those on offer: "0" to "9", "*" or "#". [VoiceLegsService.WaitForDigit] says which
// was pressed. The outbox takes the first of them to mean that the call has reached its person.
//
// The text and the language are as for [Say]. The nodes are not confirmed either.
func Ask(text, language string, digits ...string) VoiceSequence {
	nodes, err := callflow.Ask(text, language, digits)
	return inlineSequence("Ask", nodes, err)
}

func inlineSequence(maker string, nodes []callflow.Node, flaw error) VoiceSequence {
	s := VoiceSequence{EntryNodeID: callflow.Entry, Definition: &VoiceSequenceDefinition{Nodes: nodes}}
	if flaw != nil {
		s.flaw = fmt.Errorf("bird.%s: %w", maker, flaw)
	}
	return s
}
