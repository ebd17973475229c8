package dbt

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/value"
)

func (c configReader) external() {
	options := value.NewDict()
	for key, option := range c.dict("options").All() {
		name := strings.ToLower(value.Str(key))
		if _, taken := options.Lookup(name); taken {
			c.f.report(c.errorf("options", "options sets '%s' twice", name).WithHint("letter case does not tell options apart"))
		}
		options.Set(name, c.rendered("options", option))
	}
	for _, key := range []string{"format", "delimiter"} {
		if c.has(key) {
			options.Set(key, c.rendered(key, c.text(key)))
		}
	}
	location := textOf(c.rendered("location", c.text("location")))
	if strings.EqualFold(textOf(options.At("format")), "delta") {
		c.delta(location, options)
		return
	}
	if location == "" {
		location = cmp.Or(textOf(c.f.project.Target.Fields.At("external_root")), ".") + "/" + c.Relation.Name
		if options.At("partition_by") == nil {
			location += "." + cmp.Or(textOf(options.At("format")), "parquet")
		}
	}
	if options.At("format") == nil {
		inferFormat(location, options)
	}
	format := strings.ToLower(textOf(options.At("format")))
	if formats := []string{"parquet", "csv", "json", "delta"}; !slices.Contains(formats[:3], format) {
		key := map[bool]string{true: "format", false: "location"}[c.has("format")]
		c.f.report(c.errorf(key, "%s cannot be written as '%s'", c.Name, format).WithHint("set format to parquet, csv, json or delta").WithSuggestion(format, formats))
	}
	c.Config.External = &graph.ExternalConfig{Location: location, Format: format, Options: options, ReadOptions: c.dict(format + "_read_options")}
	c.Config.External.ReadsItself = c.flag("reads_itself", false)
}

// inferFormat sets the format, and the compression, that a file's name suggests.
func inferFormat(location string, options *value.Dict) {
	name := strings.ToLower(location)
	if compression := map[string]string{".gz": "gzip", ".zst": "zstd"}[path.Ext(name)]; compression != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
		if options.At("compression") == nil {
			options.Set("compression", compression)
		}
	}
	switch extension := path.Ext(name); {
	case extension == ".jsonl" || extension == ".ndjson":
		options.Set("format", "json")
	case extension != "":
		options.Set("format", extension[1:])
	case options.At("delimiter") != nil:
		options.Set("format", "csv")
	default:
		options.Set("format", "parquet")
	}
}

// rendered returns a setting's value, with a template in it rendered for the node.
func (c configReader) rendered(key string, v any) any {
	text, ok := v.(string)
	if !ok || !jinja.HasTags(text) {
		return v
	}
	inner := c.f.codeAt(text, c.posOf(key))
	if inner.template == nil {
		return v
	}
	out, err := c.f.discovery(c.resource).render(inner.template)
	c.f.report(err)
	return out.Body
}
