package definitions

import (
	"bytes"
	"testing"

	"github.com/warrenmq/warren/storage/model"
)

// imported is what an empty broker would hold after importing a file.
func imported(content []byte, options Options) (model.Definitions, error) {
	f, err := read(content, options)
	if err != nil {
		return model.Definitions{}, err
	}
	held, _, err := f.plan(model.Definitions{}, options)
	return held, err
}

// FuzzImport checks that any file is refused with a code or yields definitions that survive an export.
func FuzzImport(f *testing.F) {
	for _, name := range []string{"definitions-4.2.json", "definitions-4.2-vhost.json", "unsupported.json", "hand-kept.json"} {
		f.Add([]byte(sample(f, name)))
	}
	for _, e := range encodings {
		f.Add([]byte(encode(f, e, `{"queues":[{"name":"ä","auto_delete":true,"arguments":{"x-delivery-limit":1,"x-dead-letter-exchange":""}}]}`)))
	}
	f.Add([]byte(`{"vhosts":[{"name":"/"},{"name":"default"}],"warren_generated_queues":[{"name":"amq.gen-1","vhost":"/"}]}`))
	f.Add([]byte(`{"exchanges":[{"name":"h","type":"headers"}],"bindings":[{"source":"h","destination":"h","destination_type":"exchange","arguments":{"n":1e400,"z":null}}]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		held, err := imported(content, Options{SkipUnsupported: true})
		if err != nil {
			if model.CodeOf(err) != model.InvalidRequest {
				t.Fatalf("got %v, want an invalid request", err)
			}
			return
		}
		first, err := write(held, false)
		if err != nil {
			t.Fatal(err)
		}
		if held, err = imported(first, Options{}); err != nil {
			t.Fatalf("the export is refused: %v\n%s", err, first)
		}
		if second, err := write(held, false); err != nil || !bytes.Equal(first, second) {
			t.Fatalf("the export\n%s\ncame back as\n%s\n%v", first, second, err)
		}
	})
}
