package dataform

import (
	"cmp"
	"strings"

	"github.com/dop251/goja"

	"xform/compiler/diag"
)

// itemBytes is about what one item of an array takes.
const itemBytes = 32

// guardAllocations checks the built-in functions of which one call could take all memory. The
// watch cannot stop those, and a failed allocation ends the process.
func (e *evaluator) guardAllocations() {
	text, array := e.prototype("String"), e.prototype("Array")
	// A text that was doubled again and again takes no memory until something looks into it.
	for _, name := range strings.Fields(`at charAt charCodeAt codePointAt endsWith includes indexOf lastIndexOf match matchAll normalize replace
		replaceAll search slice split startsWith substr substring toLowerCase toUpperCase trim trimEnd trimStart`) {
		e.guard(text, name, func(call goja.FunctionCall) { e.checkText(textLength(call.This)) })
	}
	e.guard(text, "repeat", func(call goja.FunctionCall) {
		e.checkText(float64(len(e.text(call.This))) * call.Argument(0).ToFloat())
	})
	for _, name := range []string{"padStart", "padEnd"} {
		e.guard(text, name, func(call goja.FunctionCall) { e.checkText(call.Argument(0).ToFloat()) })
	}

	for _, name := range strings.Fields("concat entries fill keys map reverse slice splice sort toSorted toReversed toSpliced with") {
		e.guard(array, name, func(call goja.FunctionCall) { e.checkMemory(itemBytes * lengthOf(call.This)) })
	}
	e.guard(array, "join", func(call goja.FunctionCall) {
		e.checkText((lengthOf(call.This) - 1) * max(1, textLength(call.Argument(0))))
	})
	listIn := func(argument int) func(goja.FunctionCall) {
		return func(call goja.FunctionCall) { e.checkMemory(itemBytes * lengthOf(call.Argument(argument))) }
	}
	e.guard(e.class("Array"), "from", listIn(0))
	e.guard(e.prototype("Function"), "apply", listIn(1))
	e.guard(e.class("Reflect"), "apply", listIn(2))
	e.guard(e.class("Reflect"), "construct", listIn(1))

	for width, names := range map[float64]string{
		1: "ArrayBuffer Int8Array Uint8Array Uint8ClampedArray", 2: "Int16Array Uint16Array",
		4: "Int32Array Uint32Array Float32Array", 8: "Float64Array BigInt64Array BigUint64Array",
	} {
		for name := range strings.FieldsSeq(names) {
			e.guardBuffer(name, width)
		}
	}
}

// guard has check run before a built-in method.
func (e *evaluator) guard(owner *goja.Object, method string, check func(goja.FunctionCall)) {
	original := owner.Get(method).ToObject(e.vm)
	native, _ := goja.AssertFunction(original)
	e.set(owner, method, func(call goja.FunctionCall) goja.Value {
		check(call)
		result, err := native(call.This, call.Arguments...)
		if err != nil {
			panic(err)
		}
		return result
	})
	e.nameLike(owner.Get(method).ToObject(e.vm), original)
}

// nameLike gives a guard the name and the length of the function that it stands for.
func (e *evaluator) nameLike(guard, original *goja.Object) {
	for _, key := range []string{"name", "length"} {
		e.errs.Add(guard.DefineDataProperty(key, original.Get(key), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	}
}

// guardBuffer checks the size that a class of buffers, with items of width bytes, is asked for.
func (e *evaluator) guardBuffer(name string, width float64) {
	class := e.class(name)
	native, _ := goja.AssertConstructor(class)
	guarded := e.vm.ToValue(func(call goja.ConstructorCall) *goja.Object {
		count := lengthOf(call.Argument(0))
		if _, isObject := call.Argument(0).(*goja.Object); !isObject {
			count = call.Argument(0).ToFloat()
		}
		e.checkMemory(width * count)
		made, err := native(cmp.Or(call.NewTarget, class), call.Arguments...)
		if err != nil {
			panic(err)
		}
		return made
	}).ToObject(e.vm)
	e.nameLike(guarded, class)
	e.errs.Add(guarded.SetPrototype(class))
	e.set(guarded, "prototype", class.Get("prototype"))
	e.set(e.prototype(name), "constructor", guarded)
	e.set(e.vm.GlobalObject(), name, guarded)
}

func textLength(v goja.Value) float64 {
	if text, ok := v.(goja.String); ok {
		return float64(text.Length())
	}
	return 0
}

// lengthOf returns the length of a text, of an array or of what passes for one.
func lengthOf(v goja.Value) float64 {
	if object, ok := v.(*goja.Object); ok {
		if length := object.Get("length"); length != nil {
			return length.ToFloat()
		}
	}
	return textLength(v)
}

func (e *evaluator) checkText(length float64) {
	if length > float64(e.limits.text) {
		e.checkLength(-1)
	}
}

func (e *evaluator) checkMemory(bytes float64) {
	if bytes > float64(e.limits.memory) {
		e.fail(diag.Errorf(diag.Pos{}, "this call needs more than the limit of %d MB of memory", e.limits.memory>>20).WithHint("check the length that it asks for"))
	}
}
