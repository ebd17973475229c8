package diag

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"pgregory.net/rapid"
)

func TestMessageLayout(t *testing.T) {
	file := &File{Path: "m.sql", Text: "select\n\t名前, nosuch\n"}
	got := Errorf(file.AtLine(2, 6), "no column").WithNote(file.At(0), "called").WithSuggestion("nosuch", []string{"id", "no_such"}).Error()
	want := `m.sql:2:6: error: no column
    2 |   名前, nosuch
      |         ^
  note: called at m.sql:1:1
  hint: did you mean 'no_such'?`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLongLineIsCut(t *testing.T) {
	file := &File{Path: "m.sql", Text: fmt.Sprintf("%9000s%9000s", "x", "y")}
	if got := Errorf(file.At(9000), "bad").Error(); len(got) > 500 {
		t.Errorf("%d bytes", len(got))
	}
}

func TestPositionsOutsideTheFile(t *testing.T) {
	file := &File{Path: "f", Text: "a\nb"}
	if got := fmt.Sprint(file.At(-1), file.At(99), file.AtLine(9, 9), Pos{}); got != "f:1:1 f:2:2 f:2:2 " {
		t.Error(got)
	}
}

func TestListSortsAndSeparates(t *testing.T) {
	file := &File{Path: "f"}
	other := &File{Path: "e"}
	var list List
	list.Add(nil)
	list.Add(Warnf(Pos{}, "careful"))
	if list.Err() != nil {
		t.Fatal("a warning is an error")
	}
	list.Add(List{Errorf(file.At(0), "second"), Errorf(other.At(0), "first"), Errorf(file.At(0), "second")})
	if got := list.Err().Error() + "|" + list.Warnings().Error(); got != "e:1:1: error: first\n\nf:1:1: error: second|warning: careful" {
		t.Error(got)
	}
}

func TestWrapKeepsPlaceAndCause(t *testing.T) {
	a, b := (&File{Path: "a"}).At(0), (&File{Path: "b"}).At(0)
	unplaced := Errorf(Pos{}, "x")
	if Wrap(b, Errorf(a, "x")).Pos != a || Wrap(b, unplaced).Pos != b || unplaced.Pos.Known() {
		t.Error("a place moved")
	}
	var list List
	list.Add(io.EOF)
	if !errors.Is(Wrap(a, io.EOF), io.EOF) || !errors.Is(list.Err(), io.EOF) {
		t.Error("the cause is lost")
	}
}

func TestHintGivenAfterAddIsKept(t *testing.T) {
	var list List
	message := Errorf(Pos{}, "a")
	list.Add(message)
	if message.WithHint("b").Hint != list[0].Hint {
		t.Error(list)
	}
}

func TestJoinedErrorsAreAllKept(t *testing.T) {
	var list List
	list.Add(errors.Join(Errorf(Pos{}, "a"), List{Errorf(Pos{}, "b")}, io.EOF))
	if len(list) != 3 {
		t.Error(list)
	}
}

func TestClosest(t *testing.T) {
	for name, want := range map[string]string{"ordres": "orders", "ORDERS": "orders", "payments": "", "x": ""} {
		if got := Closest(name, []string{"customers", "orders", "id"}); got != want {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestLineAndColumnRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := &File{Text: rapid.StringMatching(`[aé名\n]*`).Draw(t, "text")}
		for offset := range file.Text {
			if back := file.AtLine(file.At(offset).LineColumn()); back.Offset != offset {
				t.Fatalf("%d became %d", offset, back.Offset)
			}
		}
	})
}

func TestOriginsSurviveSlicingAndJoining(t *testing.T) {
	file := &File{Text: "0123456789"}
	rapid.Check(t, func(t *rapid.T) {
		var b Builder
		for range rapid.IntRange(0, 8).Draw(t, "parts") {
			from := rapid.IntRange(0, 10).Draw(t, "from")
			b.Copied(file.Text[from:rapid.IntRange(from, 10).Draw(t, "to")], file.At(from))
			b.Plain(rapid.StringMatching(`x{0,2}`).Draw(t, "plain"))
		}
		start := rapid.IntRange(0, b.Len()).Draw(t, "start")
		text := Surround("x", b.Text().Slice(start, rapid.IntRange(start, b.Len()).Draw(t, "end")), "x")
		for i, c := range text.Body {
			if origin, _ := text.Locate(i); origin.Known() != (c != 'x') || c != 'x' && origin.Offset != int(c-'0') {
				t.Fatalf("byte %d of %q is from %d", i, text.Body, origin.Offset)
			}
		}
	})
}

func TestMacroOutputKnowsItsCaller(t *testing.T) {
	macro, model := &File{Text: "abc"}, &File{Text: "{{ m() }}"}
	var b Builder
	b.Generated("12", model.At(0))
	b.AppendCalled(Copied("bc", macro.At(1)), model.At(3))
	if origin, caller := b.Text().Locate(3); origin != macro.At(2) || caller != model.At(3) {
		t.Error(origin, caller)
	}
	if origin, caller := b.Text().Locate(1); origin != model.At(0) || caller.Known() {
		t.Error(origin, caller)
	}
}
