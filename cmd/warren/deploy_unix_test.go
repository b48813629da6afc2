//go:build unix

package main

import (
	"net/http"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// readDeployFile decodes a file's first document, with the settings that it offers in comments turned on.
func readDeployFile(t *testing.T, name string, into any) {
	t.Helper()
	text, err := os.ReadFile("../../docs/deploy/" + name)
	if err == nil {
		first, _, _ := strings.Cut(string(text), "\n---\n")
		err = yaml.Unmarshal([]byte(strings.ReplaceAll(first, "# - ", "- ")), into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type pod struct {
	Grace      int `yaml:"terminationGracePeriodSeconds"`
	Containers []struct {
		Args  []string
		Env   []struct{ Name, Value string }
		Ports []struct {
			Name   string
			Number string `yaml:"containerPort"`
		}
		Mounts []struct {
			Path string `yaml:"mountPath"`
		} `yaml:"volumeMounts"`
		Resources struct{ Limits struct{ Memory string } }
		Startup   probe `yaml:"startupProbe"`
		Readiness probe `yaml:"readinessProbe"`
		Liveness  probe `yaml:"livenessProbe"`
	}
}

func TestANodeRunsAsTheKubernetesManifestSays(t *testing.T) {
	t.Parallel()
	var deployment struct {
		Spec struct{ Template struct{ Spec pod } }
	}
	readDeployFile(t, "kubernetes.yaml", &deployment)
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]
	port, mount := container.Ports[0], container.Mounts[0].Path
	mounted := map[string]string{path.Join(mount, "database-url"): storagetest.URL(t), path.Join(mount, "admin-password"): "hunter2hunter2"}
	words := []string{"GOMEMLIMIT="}
	for _, variable := range container.Env {
		if secret, isFile := mounted[variable.Value]; isFile {
			variable.Value = secretFile(t, secret)
		} else if variable.Value == ":"+port.Number {
			variable.Value = "127.0.0.1:0"
		} else if variable.Name == "WARREN_LISTEN" {
			t.Fatalf("the node listens on %s, and the container's port is %s", variable.Value, port.Number)
		}
		words = append(words, variable.Name+"="+variable.Value)
	}
	node := start(t, append(words, container.Args...)...)
	client := apitest.New(t, node.url())
	wantNoUnknownVariable(t, node)
	for _, probe := range []probe{container.Startup, container.Readiness, container.Liveness} {
		if client.Get(probe.Get.Path).Want(200); probe.Get.Port != port.Name {
			t.Errorf("a probe asks the port %q", probe.Get.Port)
		}
	}

	metrics := client.Basic("admin", "hunter2hunter2").Get("/metrics").Want(200).Body
	soft, err := strconv.ParseFloat(string(regexp.MustCompile(`\ngo_gc_gomemlimit_bytes (\S+)`).FindSubmatch(metrics)[1]), 64)
	gibibytes, _ := strconv.ParseFloat(strings.TrimSuffix(container.Resources.Limits.Memory, "Gi"), 64)
	if err != nil || gibibytes*(1<<30) < 1.2*soft {
		t.Errorf("a limit of %s leaves too little above the node's own, %.0f bytes (%v)", container.Resources.Limits.Memory, soft, err)
	}

	delay, err := time.ParseDuration(node.signal(syscall.SIGTERM).says(`"drain_delay":"(\w+)"`))
	if err != nil || time.Duration(pod.Grace)*time.Second < delay+25*time.Second {
		t.Errorf("a grace period of %d s is too short for a drain delay of %s (%v)", pod.Grace, delay, err)
	}
	eventually(t, "readiness to fail", func() bool {
		return statusOf(client.URL(container.Readiness.Get.Path)) == http.StatusServiceUnavailable
	})
	client.Get(container.Liveness.Get.Path).Want(200)
	node.signal(syscall.SIGKILL).exits(killed)
}

func wantNoUnknownVariable(t *testing.T, p *process) {
	t.Helper()
	if strings.Contains(p.all(), "nothing reads") {
		t.Error(p.all())
	}
}

func TestComposeSetsKnownVariablesAndTrustsItsBalancer(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct {
			Environment map[string]string
			Networks    map[string]map[string]any
		}
	}
	readDeployFile(t, "compose.yaml", &compose)
	variables := compose.Services["warren-1"].Environment
	if trusted, balancer := variables["WARREN_TRUSTED_PROXIES"], compose.Services["balancer"].Networks["default"]["ipv4_address"]; trusted != balancer {
		t.Errorf("the nodes trust %q, and the balancer is at %v", trusted, balancer)
	}
	var words []string
	for name, value := range variables {
		words = append(words, name+"="+value)
	}
	version := start(t, append(words, "version")...)
	version.exits(0)
	wantNoUnknownVariable(t, version)
}
