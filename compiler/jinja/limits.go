package jinja

import (
	"xform/compiler/diag"
	"xform/compiler/value"
)

// The limits of one template and one render. They turn a runaway template into a quick error.
const (
	// MaxNesting is how deeply blocks, brackets and prefix operators may be nested.
	MaxNesting = 100
	// MaxOperations is how many operators, filters and calls one tag may have.
	MaxOperations = 10_000
	// MaxCallDepth is how deeply macros may call each other.
	MaxCallDepth = 250
	// MaxSteps is how much work a render may do. A step is about one word of a tag
	// evaluated, or one item visited.
	MaxSteps = 100_000_000
	// MaxTextBytes is the size of the output and of any one string.
	MaxTextBytes = value.MaxText
	// MaxItems is the length of any one list, dict or set.
	MaxItems = 2_000_000
	// MaxIntBits is the size of any one integer.
	MaxIntBits = 1 << 16
	// MaxRange is the length of a range(), as in Jinja's sandbox.
	MaxRange = 100_000
)

// What work costs in steps, so that a step takes about the same time whatever the work.
const (
	macroCallSteps = 40
	callSteps      = 10
	itemSteps      = 2
	insertSteps    = 20 // for an entry of a dict or a set
	copiedPerStep  = 64 // bytes
	scannedPerStep = 8  // bytes
	stepsPerCheck  = 1 << 16
)

// spend counts work, and now and then checks whether the render must end.
func (s *state) spend(steps int) {
	if s.steps += steps; s.steps > s.nextCheck {
		s.checkBudget()
	}
}

func (s *state) checkBudget() {
	if s.steps > MaxSteps {
		throw(diag.Errorf(diag.Pos{}, "the template did not finish within the limit of %d million steps", MaxSteps/1_000_000).
			WithHint("look for a loop that never ends, or a macro that calls itself more than once"))
	}
	if s.context != nil {
		check(s.context.Err())
	}
	s.nextCheck = s.steps + stepsPerCheck
}

func (s *state) descend() {
	if s.depth++; s.depth > MaxCallDepth {
		throw(diag.Errorf(diag.Pos{}, "calls are nested deeper than the limit of %d", MaxCallDepth).
			WithHint("look for a recursion that has no way to stop"))
	}
}

// CheckText ends the render if a string of that many bytes is too long.
func CheckText(size int) {
	if size > MaxTextBytes {
		throw(value.ErrTooLong)
	}
}

// CheckItems ends the render if a collection of that many items is too long.
func CheckItems(count int) {
	if count > MaxItems {
		Raise("the collection would have more than the limit of %d items", MaxItems)
	}
}

// product returns size * count for a limit check, without overflowing.
func product(size, count int) int {
	const ceiling = 1 << 30
	return min(max(size, 0), ceiling) * min(max(count, 0), ceiling)
}

// sized returns a result after checking its size.
func sized(result any) any {
	switch v := result.(type) {
	case string:
		CheckText(len(v))
	case markup:
		CheckText(len(v))
	case *value.List:
		CheckItems(len(v.Items))
	}
	return result
}
