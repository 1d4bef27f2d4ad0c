package forgekit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/overstory-go/overstory/internal/testkit"
)

// description is what GitHub publishes about its two APIs.
type description struct {
	rest    *openapi3.T
	graphql *ast.Schema
}

var published struct {
	once sync.Once
	description
	err error
}

func describe(t testing.TB) description {
	t.Helper()
	dir := filepath.Join(testkit.NPM(t, "@octokit/openapi@24.0.0", "@octokit/graphql-schema@16.0.0"), "..", "@octokit")
	published.once.Do(func() {
		rest, restErr := loadREST(filepath.Join(dir, "openapi", "generated", "api.github.com.json"))
		source, readErr := os.ReadFile(filepath.Join(dir, "graphql-schema", "schema.graphql"))
		graphql, err := gqlparser.LoadSchema(&ast.Source{Input: string(source)})
		published.description, published.err = description{rest, graphql}, errors.Join(restErr, readErr, err)
	})
	testkit.Must(t, published.err)
	return published.description
}

// loadREST loads the paths that the stand-in serves, and what they refer to. The whole
// would take seconds.
func loadREST(file string) (*openapi3.T, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var whole struct {
		Paths      map[string]json.RawMessage
		Components map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal(data, &whole); err != nil {
		return nil, err
	}
	paths, components := object{}, map[string]object{}
	reference := regexp.MustCompile(`"#/components/([^/]+)/([^"]+)"`)
	var follow func(json.RawMessage)
	follow = func(part json.RawMessage) {
		for _, match := range reference.FindAllStringSubmatch(string(part), -1) {
			kind, name := match[1], match[2]
			if components[kind] == nil {
				components[kind] = object{}
			}
			if components[kind][name] == nil {
				components[kind][name] = whole.Components[kind][name]
				follow(whole.Components[kind][name])
			}
		}
	}
	for operation := range restRoutes() {
		_, path, _ := strings.Cut(operation, " ")
		paths[path] = whole.Paths[path]
		follow(whole.Paths[path])
	}
	if data, err = json.Marshal(object{"openapi": "3.0.3", "paths": paths, "components": components}); err != nil {
		return nil, err
	}
	return openapi3.NewLoader().LoadFromData(data)
}

// checkRequest holds a request to the description of an operation, and refuses a
// parameter or a field that it does not name.
func (d description) checkRequest(path string, r *http.Request, body []byte) error {
	item := d.rest.Paths.Value(path)
	operation := item.GetOperation(r.Method)
	if operation == nil {
		return errors.New("GitHub has no such operation")
	}
	input := &openapi3filter.RequestValidationInput{
		Request: r, PathParams: map[string]string{}, Route: &routers.Route{Spec: d.rest, PathItem: item, Operation: operation},
		Options: &openapi3filter.Options{SkipSettingDefaults: true, ExcludeRequestBody: true},
	}
	for _, parameter := range operation.Parameters {
		if parameter.Value.In == openapi3.ParameterInPath {
			input.PathParams[parameter.Value.Name] = r.PathValue(parameter.Value.Name)
		}
	}
	if input.PathParams["path"] == "" { // the description has no form for a repository's top
		input.PathParams["path"] = "/"
	}
	for name := range r.URL.Query() {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("it has no parameter %s", name)
		}
	}
	if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil || len(body) == 0 {
		return err
	}
	var sent any
	if err := json.Unmarshal(body, &sent); err != nil {
		return err
	}
	schema := operation.RequestBody.Value.Content.Get("application/json").Schema.Value
	_, unknown := complete(schema, sent)
	return errors.Join(unknown, schema.VisitJSON(sent, openapi3.VisitAsRequest()))
}

// render returns the body of a reply, which the description of the operation must allow.
// The fields that it requires and the stand-in does not keep get empty values.
func (d description) render(method, path string, status int, body any) ([]byte, error) {
	response := d.rest.Paths.Value(path).GetOperation(method).Responses.Status(status)
	if response == nil && status != http.StatusNotFound && status != http.StatusUnprocessableEntity { // it often leaves these two out
		return nil, fmt.Errorf("it never answers %d", status)
	}
	data, err := json.Marshal(body)
	if err != nil || response == nil || response.Value.Content.Get("application/json") == nil {
		return data, err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return nil, err
	}
	schema := response.Value.Content.Get("application/json").Schema.Value
	if value, err = complete(schema, value); err != nil {
		return nil, err
	}
	if err := schema.VisitJSON(value, openapi3.VisitAsResponse()); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// complete returns a copy of value with every field that its schema requires. It refuses
// a field that the schema does not name, which validation would let through.
func complete(schema *openapi3.Schema, value any) (any, error) {
	if choices := slices.Concat(schema.OneOf, schema.AnyOf); len(choices) > 0 && len(schema.Properties) == 0 {
		var refusals []error
		for _, choice := range choices {
			whole, err := complete(choice.Value, value)
			if err == nil {
				err = choice.Value.VisitJSON(whole)
			}
			if err == nil {
				return whole, nil
			}
			refusals = append(refusals, err)
		}
		return nil, errors.Join(refusals...)
	}
	properties, required := openapi3.Schemas{}, schema.Required
	maps.Copy(properties, schema.Properties)
	for _, part := range schema.AllOf {
		maps.Copy(properties, part.Value.Properties)
		required = slices.Concat(required, part.Value.Required)
	}
	switch value := value.(type) {
	case nil:
		if schema.Nullable {
			return nil, nil
		}
		if len(properties) > 0 {
			return complete(schema, object{})
		}
		return emptyValue(schema), nil
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if schema.Items == nil {
				return nil, errors.New("it is no list")
			}
			var err error
			if items[i], err = complete(schema.Items.Value, item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case object:
		fields := maps.Clone(value)
		for _, name := range required {
			fields[name] = value[name]
		}
		for name, field := range fields {
			if properties[name] == nil {
				return nil, fmt.Errorf("it has no field %s", name)
			}
			var err error
			if fields[name], err = complete(properties[name].Value, field); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		return fields, nil
	}
	return value, nil
}

func emptyValue(schema *openapi3.Schema) any {
	switch {
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	case schema.Format == "date-time":
		return "2000-01-01T00:00:00Z"
	case schema.Type.Is("string"):
		return ""
	case schema.Type.Is("boolean"):
		return false
	case schema.Type.Is("array"):
		return []any{}
	case schema.Type.Is("object"):
		return object{}
	}
	return 0.0
}
