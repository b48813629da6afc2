// Command manifests checks Kubernetes manifests without a cluster. Each object must decode strictly into Kubernetes's own
// type, or else meet the schema of a custom resource in the given folder.
//
//	manifests FOLDER FILE...
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	strict "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: manifests FOLDER FILE...")
	}
	for _, path := range os.Args[2:] {
		text, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		for i, document := range strings.Split(string(text), "\n---\n") {
			if err := check([]byte(document), os.Args[1]); err != nil {
				log.Fatalf("%s, object %d: %v", path, i+1, err)
			}
		}
	}
}

func check(document []byte, definitions string) error {
	object, err := yaml.YAMLToJSONStrict(document)
	if err != nil {
		return err
	}
	var kind meta.TypeMeta
	if err := json.Unmarshal(object, &kind); err != nil {
		return err
	}
	typed, builtIn := map[string]any{
		"apps/v1 Deployment": new(apps.Deployment), "v1 Service": new(core.Service), "policy/v1 PodDisruptionBudget": new(policy.PodDisruptionBudget),
	}[kind.APIVersion+" "+kind.Kind]
	if !builtIn {
		return checkCustom(object, kind, definitions)
	}
	faults, err := strict.UnmarshalStrict(object, typed)
	if len(faults) > 0 {
		return fmt.Errorf("%v", faults)
	}
	return err
}

func checkCustom(object []byte, kind meta.TypeMeta, definitions string) error {
	group, wanted, _ := strings.Cut(kind.APIVersion, "/")
	text, err := os.ReadFile(filepath.Join(definitions, group+"_"+strings.ToLower(kind.Kind)+"s.yaml"))
	if err != nil {
		return err
	}
	var definition struct {
		Spec struct {
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema any }
			}
		}
	}
	if err := yaml.Unmarshal(text, &definition); err != nil {
		return err
	}
	for _, version := range definition.Spec.Versions {
		if version.Name == wanted {
			return validate(object, version.Schema.OpenAPIV3Schema)
		}
	}
	return fmt.Errorf("%s has no version %s", kind.Kind, wanted)
}

func validate(object []byte, schema any) error {
	forbidUnknownFields(schema)
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema", schema); err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(object, &value); err != nil {
		return err
	}
	return compiler.MustCompile("schema").Validate(value)
}

func forbidUnknownFields(schema any) {
	members, _ := schema.(map[string]any)
	if _, described := members["properties"]; described {
		members["additionalProperties"] = false
	}
	for _, member := range members {
		forbidUnknownFields(member)
	}
}
