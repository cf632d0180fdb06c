package bird

import "cmp"

// Say returns a sequence that speaks text and hangs up. The language is a tag
// such as "nl", and "en" when empty.
//
// Bird's schema does not describe nodes. These follow what independent
// integrations agree on, and are not confirmed.
func Say(text, language string) VoiceSequence {
	type object = map[string]any
	node := func(id, kind string, config, input object) object {
		return object{"id": id, "type": kind, "type_version": 1, "config": config, "input": input}
	}
	start := node("start", "trigger.start_call", object{}, object{})
	say := node("say", "voice.say", object{}, object{"text": text, "language": cmp.Or(language, "en")})
	end := node("end", "logic.exit", object{"status": "succeeded", "reason": "spoken"}, object{"output": object{}})
	start["connections"] = object{"event": object{"node_id": "say", "port": "input"}}
	say["connections"] = object{"next": object{"node_id": "end", "port": "input"}}
	return VoiceSequence{EntryNodeID: "start", Definition: &VoiceSequenceDefinition{Nodes: []object{start, say, end}}}
}
