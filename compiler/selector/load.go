package selector

import (
	"xform/compiler/project"
	"xform/compiler/yamldoc"
)

// LoadDefinitions returns the project's selectors.yml with its templates rendered, or nil.
func LoadDefinitions(p *project.Project) (*yamldoc.Node, error) {
	const name = "selectors.yml"
	if !p.Root.Has(name) {
		return nil, nil
	}
	file, err := p.Root.ReadYAML(name)
	if err != nil {
		return nil, err
	}
	return project.RenderNode(file, p.Base())
}
