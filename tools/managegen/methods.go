package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

type operation struct {
	*openapi3.Operation
	method, path string
}

type generator struct {
	doc *openapi3.T
	// operations are by their method in Bird's SDK, or the name that stands in for one, such as "domains.create".
	operations map[string]operation
	// patched has the schemas that a PATCH can send.
	patched map[*openapi3.Schema]bool
	// queries has the fields that a body's type gets for the query of its operation.
	queries            map[*openapi3.Schema]string
	declared, services map[string]bool
	// types has the declarations of the file that is being written.
	types strings.Builder
	errs  []error
}

func newGenerator(doc *openapi3.T) *generator {
	g := &generator{
		doc: doc, operations: map[string]operation{}, patched: map[*openapi3.Schema]bool{}, queries: map[*openapi3.Schema]string{},
		declared: map[string]bool{}, services: map[string]bool{},
	}
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			if name, ok := cmp.Or(op.Extensions["x-sdk-method"], op.Extensions["x-method"]).(string); ok {
				g.operations[name] = operation{op, method, path}
			}
			if method == http.MethodPatch && op.RequestBody != nil {
				g.markPatched(jsonOf(op.RequestBody.Value.Content))
			}
		}
	}
	return g
}

func (g *generator) fail(format string, args ...any) {
	g.errs = append(g.errs, fmt.Errorf(format, args...))
}

func jsonOf(content openapi3.Content) *openapi3.SchemaRef {
	return content.Get("application/json").Schema
}

// resource returns the code of a resource's file.
func (g *generator) resource(resource string) string {
	var methods strings.Builder
	g.types.Reset()
	for _, name := range slices.Sorted(maps.Keys(g.operations)) {
		if strings.HasPrefix(name+".", resource+".") {
			methods.WriteString(g.method(name, g.operations[name]))
		}
	}
	if methods.Len() == 0 {
		g.fail("the description has no resource %s", resource)
	}
	return methods.String() + g.types.String()
}

var pathValue = regexp.MustCompile(`\{(\w+)\}`)

func (g *generator) method(sdkName string, op operation) string {
	service, last := split(sdkName)
	for parent := service; parent != ""; parent, _ = split(parent) {
		g.services[parent] = true
	}
	name, params, request := exported(last), "ctx context.Context", fmt.Sprintf("newRequest(%q, %q", op.method, op.path)
	for _, match := range pathValue.FindAllStringSubmatch(op.path, -1) {
		params += ", " + argument(match[1]) + " string"
		request += ", " + argument(match[1])
	}
	request += ")"

	stem := singular(service) + name
	query := g.queryFields(stem, op)
	if query != "" {
		request = "withQuery(" + request + ", params)"
	}
	switch {
	case op.RequestBody != nil:
		body := jsonOf(op.RequestBody.Value.Content)
		g.queries[body.Value] = query
		params, request = params+", params "+g.goType(body, "", sent), "withBody("+request+", params)"
	case query != "":
		fmt.Fprintf(&g.types, "\n// %sParams is the query of %s %s.\ntype %[1]sParams struct {\n%[4]s}\n", stem, op.method, op.path, query)
		params += ", params " + stem + "Params"
	}
	declare := func(name, does, results, call string) string {
		return fmt.Sprintf("\n// %s %s %s %s.\nfunc (s *%s) %s(%s, opts ...option.RequestOption) %s {\nr := %s\nreturn %s\n}\n",
			name, does, op.method, op.path, serviceName(service), name, params, results, request, call)
	}

	if shape := downloadOf(op); shape != "" {
		return declare(name, "downloads the file of", "(*bird.Media, error)", "download(ctx, s.client, expecting(r, channel."+shape+"), opts)")
	}
	answer := answerOf(op)
	if answer == nil {
		return declare(name, "calls", "error", "act(ctx, s.client, r, opts)")
	}
	whole := func(does string) string {
		result := g.goType(answer, "", received)
		return declare(name, does, "(*"+result+", error)", fmt.Sprintf("bridge.Do[%s](ctx, bridge.Open(s.client), %s, opts)", result, g.expecting(sdkName, answer)))
	}
	if op.Extensions["x-pagination"] == nil {
		return whole("calls")
	}
	iterator := func(name string) string {
		item := g.itemOf(answer)
		return declare(name, "yields the items of every page of", "iter.Seq2[*"+item+", error]", "bridge.List["+item+"](ctx, bridge.Open(s.client), r, opts)")
	}
	if isBreakdown := answer.Value.Properties["period"] != nil; isBreakdown { // a Page has no room for its period
		return whole("returns one page of") + iterator(name+"All")
	}
	page := "Page[" + g.itemOf(answer) + "]"
	return iterator(name) + declare(name+"Page", "returns one page of", "(*"+page+", error)", "bridge.Do["+page+"](ctx, bridge.Open(s.client), expecting(r, channel.Page), opts)")
}

func (g *generator) itemOf(page *openapi3.SchemaRef) string {
	return g.goType(page.Value.Properties["data"].Value.Items, "", received)
}

// expecting returns the code of a request that knows its answer by a member which that always has.
func (g *generator) expecting(sdkName string, answer *openapi3.SchemaRef) string {
	switch required := answer.Value.Required; {
	case slices.Contains(required, "id"):
		return "r"
	case len(required) > 0:
		return fmt.Sprintf("expecting(r, channel.ObjectWith(%q))", required[0])
	case g.operations[sdkName].method != http.MethodGet:
		g.fail("the answer of %s has no member to know it by", sdkName)
	}
	return "expecting(r, channel.Object)"
}

// downloadOf names the shape of a download's answer, and is empty for any other operation.
func downloadOf(op operation) string {
	switch {
	case op.Extensions["x-redirect-download"] == true:
		return "Redirect"
	case op.Extensions["x-raw-download"] != true:
		return ""
	case op.Responses.Status(http.StatusOK).Value.Content["message/rfc822"] != nil:
		return "Mail"
	}
	return "File"
}

// answerOf returns nil for an operation whose success has no body.
func answerOf(op operation) *openapi3.SchemaRef {
	for _, status := range []int{http.StatusOK, http.StatusCreated, http.StatusAccepted} {
		if response := op.Responses.Status(status); response != nil && len(response.Value.Content) > 0 {
			return jsonOf(response.Value.Content)
		}
	}
	return nil
}

// queryFields returns the fields for an operation's query, and nothing if it has none.
func (g *generator) queryFields(stem string, op operation) string {
	var fields strings.Builder
	for _, ref := range op.Parameters {
		p := ref.Value
		if p.In != openapi3.ParameterInQuery {
			continue
		}
		if p.Explode != nil && !*p.Explode || p.Schema.Value.Default == true {
			g.fail("%s of %s needs code of its own", p.Name, stem)
		}
		fmt.Fprintf(&fields, "%s %s `query:%q` %s\n", exported(p.Name), g.goType(p.Schema, stem+exported(p.Name), sent), p.Name, hintFor(p))
	}
	return fields.String()
}

// hintFor returns the comment for what a query parameter's type does not say.
func hintFor(p *openapi3.Parameter) string {
	switch schema := p.Schema.Value; {
	case p.Required:
		return "// required"
	case schema.Extensions["x-unavailable"] == true:
		return "// Bird refuses it for now"
	case schema.Format == "date":
		return "// a day, such as 2026-03-01"
	case schema.Extensions["x-date-or-date-time"] == true:
		return "// a day or an RFC 3339 time; From and To take the same form"
	}
	return ""
}

// client returns the code of the services, and of the Client that holds them.
func (g *generator) client() string {
	var code, wiring strings.Builder
	services := slices.Sorted(maps.Keys(g.services))
	children := func(of string) (fields string) {
		for _, service := range services {
			if parent, last := split(service); parent == of {
				fields += exported(last) + " *" + serviceName(service) + "\n"
			}
		}
		return fields
	}
	for _, service := range services {
		fmt.Fprintf(&code, "\n// %s has the methods of the resource %s.\ntype %[1]s struct {\n%[3]s\nclient *bird.Client\n}\n", serviceName(service), service, children(service))
		wiring.WriteString("m")
		for part := range strings.SplitSeq(service, ".") {
			wiring.WriteString("." + exported(part))
		}
		fmt.Fprintf(&wiring, " = &%s{client: client}\n", serviceName(service))
	}
	return fmt.Sprintf("\n// Client has a service for each resource. It is safe for concurrent use.\ntype Client struct {\n%s}\n\n"+
		"// New returns a Client whose calls go through client.\nfunc New(client *bird.Client) *Client {\nm := new(Client)\n%sreturn m\n}\n%s", children(""), &wiring, &code)
}
