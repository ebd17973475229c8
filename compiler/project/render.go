package project

import (
	"fmt"
	"os"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/jinja"
	"xform/compiler/jinja/pylib"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// DbtVersion is the version of dbt that xform stands in for.
const DbtVersion = "1.11.7"

// baseGlobals are the names that settings can use.
type baseGlobals struct {
	project *Project
	envVar  jinja.Func
}

// Base returns the names that every template has: Python's library, env_var, target, dbt_version,
// and var for the command line's variables.
func (p *Project) Base() jinja.Globals { return baseGlobals{p, EnvVar} }

// Lookup implements jinja.Globals.
func (g baseGlobals) Lookup(name string) (any, bool) {
	p := g.project
	switch name {
	case "env_var":
		return g.envVar, true
	case "var":
		return jinja.Func(p.commandLineVar), true
	case "target":
		return p.Target.Fields, p.Target.Fields != nil
	case "dbt_version":
		return DbtVersion, true
	case "invocation_id":
		return p.Options.Invocation.ID, true
	}
	return pylib.Lookup(name)
}

// Names lets a misspelt name get a suggestion.
func (baseGlobals) Names() []string {
	return append([]string{"env_var", "var", "target", "dbt_version", "invocation_id"}, pylib.Names()...)
}

func (p *Project) commandLineVar(c *jinja.Call) (any, error) {
	args, err := c.Unpack("var_name", "default?")
	if err != nil {
		return nil, err
	}
	if v, ok := p.Options.Vars.Get(args[0]); ok {
		return value.DeepCopy(v), nil
	}
	if args[1] == jinja.Missing {
		return nil, diag.Errorf(c.Pos, "the variable %s is not set", value.Repr(args[0])).
			WithHint("settings see only variables from --vars; pass it there, or give var() a default")
	}
	return args[1], nil
}

// EnvVar is env_var(var, default) for everything but profiles and lists of packages: it refuses
// to read a secret.
func EnvVar(c *jinja.Call) (any, error) {
	_, v, err := ReadEnvVar(c)
	return v, err
}

// ReadEnvVar is EnvVar that also returns the variable's name.
func ReadEnvVar(c *jinja.Call) (name string, v any, err error) {
	name, v, err = lookUpEnv(c)
	if strings.HasPrefix(name, SecretPrefix) {
		return name, nil, diag.Errorf(c.Pos, "the secret %s can only be read in profiles.yml and packages.yml", name).
			WithHint("if it is no secret, give it a name that does not start with %s", SecretPrefix)
	}
	return name, v, err
}

func lookUpEnv(c *jinja.Call) (name string, v any, err error) {
	args, err := c.Unpack("var", "default?")
	if err != nil {
		return "", nil, err
	}
	name = value.Str(args[0])
	if text, ok := os.LookupEnv(name); ok {
		return name, text, nil
	}
	if jinja.Or(args[1], nil) == nil {
		return name, nil, diag.Errorf(c.Pos, "the environment variable %s is not set", name).WithHint("set it, or give env_var() a default")
	}
	return name, args[1], nil
}

// RenderValue returns a node as template values, with each string that has tags rendered natively.
func RenderValue(node *yamldoc.Node, g jinja.Globals) (any, error) {
	rendered, err := RenderNode(node, g)
	return rendered.Value(), err
}

// RenderNode is RenderValue that keeps positions. A string that fails to render becomes null.
func RenderNode(node *yamldoc.Node, g jinja.Globals) (*yamldoc.Node, error) {
	var errs diag.List
	rendered := node.MapScalars(func(_ string, scalar *yamldoc.Node) *yamldoc.Node {
		rendered, err := renderScalar(scalar, g)
		errs.Add(err)
		return rendered
	})
	return rendered, errs.Err()
}

func renderScalar(scalar *yamldoc.Node, g jinja.Globals) (*yamldoc.Node, error) {
	if date, ok := scalar.Scalar.(yamldoc.Timestamp); ok {
		return scalar.With(strings.Replace(date.String(), " ", "T", 1)), nil // as dbt does
	}
	text, _ := scalar.Scalar.(string)
	if !jinja.HasTags(text) {
		if line, ok := strings.CutSuffix(text, "\n"); ok {
			return scalar.With(line), nil // as Jinja would
		}
		return scalar, nil
	}
	template, err := jinja.ParseAt(text, scalar.Pos())
	if err != nil {
		return scalar.With(nil), err
	}
	v, err := template.RenderNative(g, jinja.Options{})
	if jinja.IsUndefined(v) {
		v = ""
	}
	return scalar.With(v), err
}

// RenderPrivate is RenderNode for profiles and lists of packages, where env_var may read secrets.
// Templates see a placeholder, so that no filter can turn a secret into something that Redact
// would miss.
func (p *Project) RenderPrivate(node *yamldoc.Node) (*yamldoc.Node, error) {
	var placeholders []string
	g := baseGlobals{p, func(c *jinja.Call) (any, error) {
		name, v, err := lookUpEnv(c)
		if secret, set := os.LookupEnv(name); set && strings.HasPrefix(name, SecretPrefix) {
			placeholder := fmt.Sprintf("$$$%d$$$", len(placeholders))
			placeholders = append(placeholders, placeholder, secret)
			return placeholder, nil
		}
		return v, err
	}}
	var errs diag.List
	rendered := node.MapScalars(func(key string, scalar *yamldoc.Node) *yamldoc.Node {
		if text := scalar.Text(); isCredential(key) && !strings.Contains(text, "var") {
			if rendered, err := renderScalar(scalar, g); err == nil {
				return rendered
			}
			return scalar // a password that only looks like a template
		}
		rendered, err := renderScalar(scalar, g)
		errs.Add(err)
		return rendered
	})
	if placeholders == nil {
		return rendered, errs.Err()
	}
	secrets := strings.NewReplacer(placeholders...)
	return rendered.MapScalars(func(_ string, scalar *yamldoc.Node) *yamldoc.Node {
		if text, ok := scalar.Scalar.(string); ok {
			return scalar.With(secrets.Replace(text))
		}
		return scalar
	}), errs.Err()
}
