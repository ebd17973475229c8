package project

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func TestAttachmentsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[a-c'"(), ./]{1,8}`)
		want := Attachment{Name: text.Draw(t, "name"), Location: text.Draw(t, "location")}
		for range rapid.IntRange(0, 3).Draw(t, "options") {
			want.Options = append(want.Options, rapid.SampledFrom([]string{"read_only", `secret "a,b"`, "key 'x, (y'", "list ['a', 'b']", "m map {'a': 1, 'b': 2}"}).Draw(t, "option"))
		}
		if got, ok := AttachmentOf(want.Statement()); !ok || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
