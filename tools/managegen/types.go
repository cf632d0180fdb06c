package main

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// direction matters because one schema can need a type for each.
type direction int

const (
	sent direction = iota
	received
)

// unwrap looks through the allOf that lets a reference carry other keys.
func unwrap(ref *openapi3.SchemaRef) *openapi3.SchemaRef {
	if len(ref.Value.AllOf) == 1 {
		return ref.Value.AllOf[0]
	}
	return ref
}

func (g *generator) markPatched(ref *openapi3.SchemaRef) {
	if schema := unwrap(ref).Value; !g.patched[schema] {
		g.patched[schema] = true
		for _, property := range schema.Properties {
			g.markPatched(property)
		}
	}
}

func sensitive(ref *openapi3.SchemaRef) bool {
	return ref.Value.Extensions["x-sensitive"] == true || unwrap(ref).Value.Extensions["x-sensitive"] == true
}

// goType returns the type of a schema, and declares what that needs. name is for a
// schema that has none of its own.
func (g *generator) goType(ref *openapi3.SchemaRef, name string, d direction) string {
	secret := sensitive(ref)
	if ref = unwrap(ref); ref.Ref != "" {
		name = respelled.Replace(path.Base(ref.Ref))
	}
	if known, ok := written[name]; ok {
		if known.needs != "" {
			g.goType(g.doc.Components.Schemas[known.needs], known.needs, d)
		}
		return known.goType
	}
	switch schema := ref.Value; {
	case len(schema.OneOf) > 0:
		g.fail("the union %s has to be written by hand", name)
		return name
	case len(schema.Properties) > 0:
		return g.structType(schema, name, d)
	case schema.Type.Is("array"):
		return "[]" + g.goType(schema.Items, name, d)
	case schema.Type.Is("object"):
		return "map[string]" + g.memberType(schema.AdditionalProperties.Schema, name, d, secret)
	case schema.Type.Is("string"):
		return g.stringType(schema, name, secret)
	case schema.Type.Is("boolean"):
		return "bool"
	case schema.Type.Is("integer"):
		return "int"
	case schema.Type.Is("number"):
		return "float64"
	default:
		return "any"
	}
}

// memberType is that of a map's values.
func (g *generator) memberType(ref *openapi3.SchemaRef, name string, d direction, secret bool) string {
	switch {
	case ref == nil, ref.Value.Type == nil && len(ref.Value.AllOf)+len(ref.Value.OneOf) == 0: // the user's own JSON
		return "any"
	case secret && ref.Value.Type.Is("string"):
		return "Secret"
	case d == sent && ref.Value.Nullable:
		return "Field[" + g.goType(ref, name, d) + "]"
	default:
		return g.goType(ref, name, d)
	}
}

func (g *generator) stringType(schema *openapi3.Schema, name string, secret bool) string {
	open, _ := schema.Extensions["x-open-enum"].([]any)
	values := slices.Concat(schema.Enum, open)
	switch {
	case secret:
		return "Secret"
	case schema.Format == "date-time":
		return "time.Time"
	case schema.Format == "byte":
		return "[]byte"
	case len(values) == 0:
		return "string"
	}
	if !g.declared[name] {
		g.declared[name] = true
		fmt.Fprintf(&g.types, "\n// %s is one of the values below, or one that Bird has added since.\ntype %[1]s string\n\n// The known values of %[1]s.\nconst (\n", name)
		for _, value := range values {
			if text, ok := value.(string); ok && text != "" {
				fmt.Fprintf(&g.types, "%s%s %[1]s = %[3]q\n", name, exported(text), text)
			}
		}
		g.types.WriteString(")\n")
	}
	return name
}

func (g *generator) structType(schema *openapi3.Schema, stem string, d direction) string {
	name, role := stem, "is an answer of Bird's, or a part of one"
	if d == sent {
		stem = strings.TrimSuffix(stem, "Request")
		name, role = stem+"Params", "is a request's body, or a part of one"
	}
	if g.declared[name] {
		return name
	}
	g.declared[name] = true

	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(schema.Properties)), func(p string) bool { return slices.Contains(schema.Required, p) })
	var fields strings.Builder
	for _, property := range slices.Concat(schema.Required, optional) {
		ref := schema.Properties[property]
		f := field{
			name: property, goType: g.goType(ref, stem+exported(property), d), required: slices.Contains(schema.Required, property),
			nullable: ref.Value.Nullable || unwrap(ref).Value.Nullable, object: len(unwrap(ref).Value.Properties) > 0,
		}
		if d == sent {
			f.holds = kindOfText(property, ref)
			fields.WriteString(f.inRequest(g.patched[schema]))
		} else {
			fields.WriteString(f.inAnswer())
		}
	}
	if d == sent {
		fields.WriteString(g.queries[schema])
	}
	fmt.Fprintf(&g.types, "\n// %s %s.\ntype %[1]s struct {\n%[3]s}\n", name, role, &fields)
	return name
}

// kindOfText says whether a member, or each of its items, is an "address", a "mailbox", which can
// have a name too, or the "language" to send in. It is empty for any other.
func kindOfText(member string, ref *openapi3.SchemaRef) string {
	switch ref = unwrap(ref); {
	case ref.Value.Items != nil:
		return kindOfText(member, ref.Value.Items)
	case path.Base(ref.Ref) == "EmailAddressInput":
		return "mailbox"
	case ref.Value.Format == "email":
		return "address"
	case path.Base(ref.Ref) == "LanguageTag" && member == "language":
		return "language"
	}
	return ""
}

type field struct {
	name, goType string
	// holds is its [kindOfText].
	holds                      string
	required, nullable, object bool
	// mustBeGiven is set for a Field that cannot be left alone.
	mustBeGiven bool
}

// zeroCounts is true of the types whose zero is an ordinary value.
func (f field) zeroCounts() bool {
	return f.goType == "bool" || f.goType == "int" || f.goType == "float64"
}

func (f field) inRequest(patched bool) string {
	switch {
	case f.nullable && f.required:
		f.mustBeGiven = true
		return f.line("Field["+f.goType+"]", true, "// required; can be cleared")
	case f.nullable:
		return f.line("Field["+f.goType+"]", true, "// can be cleared")
	case f.required:
		return f.line(f.goType, false, "// required")
	case patched || f.zeroCounts():
		return f.line("Field["+f.goType+"]", true, "")
	default:
		return f.line(f.goType, true, "")
	}
}

func (f field) inAnswer() string {
	if f.nullable && f.zeroCounts() || (f.object || f.goType == "WebhookDestination") && (f.nullable || !f.required) {
		return f.line("*"+f.goType, true, "")
	}
	return f.line(f.goType, !f.zeroCounts(), "")
}

func (f field) line(goType string, omitZero bool, comment string) string {
	member := f.name
	if omitZero {
		member += ",omitzero"
	}
	tag := fmt.Sprintf("json:%q", member)
	if f.holds != "" {
		tag += fmt.Sprintf(" holds:%q", f.holds)
	}
	if f.mustBeGiven {
		tag += ` required:"true"`
	}
	return fmt.Sprintf("%s %s `%s` %s\n", exported(f.name), goType, tag, comment)
}
