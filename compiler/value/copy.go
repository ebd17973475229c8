package value

// DeepCopy returns v with every list, dict and set in it copied. Host objects are shared.
func DeepCopy(v any) any {
	var c copier
	return c.copy(v, 0)
}

type copier struct {
	visits int
	copies map[any]any
}

func (c *copier) remember(original, copied any) {
	if c.visits++; c.visits < rememberAfter {
		return
	}
	if c.copies == nil {
		c.copies = map[any]any{}
	}
	c.copies[original] = copied
}

func (c *copier) copy(v any, depth int) any {
	if depth > maxDepth {
		return v
	}
	switch typed := v.(type) {
	case *List:
		if known, ok := c.copies[typed]; ok {
			return known
		}
		list := &List{Items: make([]any, len(typed.Items))}
		c.remember(typed, list)
		c.copyItems(list.Items, typed.Items, depth)
		return list
	case Tuple:
		if len(typed) == 0 {
			return v
		}
		if known, ok := c.copies[&typed[0]]; ok {
			return known
		}
		tuple := make(Tuple, len(typed))
		c.remember(&typed[0], tuple)
		c.copyItems(tuple, typed, depth)
		return tuple
	case *Dict:
		if known, ok := c.copies[typed]; ok {
			return known
		}
		dict := typed.Copy()
		c.remember(typed, dict)
		for i := range dict.entries {
			dict.entries[i].value = c.copy(dict.entries[i].value, depth+1)
		}
		return dict
	case *Set:
		return typed.Copy()
	}
	return v
}

func (c *copier) copyItems(to, from []any, depth int) {
	for i, item := range from {
		to[i] = c.copy(item, depth+1)
	}
}
