package e2e

import (
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func deployFile(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile("../../docs/deploy/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// monitor has only the tag that the manual gives Prometheus and KEDA. The queue jobs has 2 ready messages and 1 unacked.
func monitor(t *testing.T) tokenUser {
	node := startGuarded(t)
	node.admin.DeclareQueue("jobs", nil)
	node.admin.Send("jobs", 1, 2, 3)
	node.admin.Take("jobs")
	return node.newUser("monitoring")
}

func TestKEDAFindsTheDepthOfItsQueue(t *testing.T) {
	t.Parallel()
	var scaled struct {
		Spec struct {
			Advanced struct {
				Modifiers struct{ Formula string } `yaml:"scalingModifiers"`
			}
			Triggers []struct {
				Name     string
				Metadata map[string]string
			}
		}
	}
	_, document, _ := strings.Cut(string(deployFile(t, "keda.yaml")), "\n---\n")
	if err := yaml.Unmarshal([]byte(document), &scaled); err != nil {
		t.Fatal(err)
	}
	client, values := monitor(t), map[string]int{}
	for _, trigger := range scaled.Spec.Triggers {
		address, err := url.Parse(trigger.Metadata["url"])
		if err != nil {
			t.Fatal(err)
		}
		values[trigger.Name] = client.Get(address.RequestURI()).Want(200).Int(trigger.Metadata["valueLocation"])
	}
	depth := 0
	for name := range strings.SplitSeq(scaled.Spec.Advanced.Modifiers.Formula, " + ") {
		depth += values[name]
	}
	if depth != 3 {
		t.Errorf("the formula makes %d of %v, want 3", depth, values)
	}
}

var (
	// selector finds a metric by the underscore in its name, which a function's "(" and a variable's "$" rule out.
	selector = regexp.MustCompile(`(\$?\w+_\w+)(\{.*?"\}|\(|)`)
	matcher  = regexp.MustCompile(`(\w+)(=~|!=|=)"([^"]*)"`)
	// labelUse finds the labels that a query groups or joins by or lists, and those in a legend or an annotation.
	labelUse = regexp.MustCompile(`\b(?:by|on) \(([\w, ]+)\)|\{\{ ?(?:\$labels\.)?(\w+) ?\}\}|^label_values\(.*, (\w+)\)`)
)

// queriesToWatchBy returns each query of the rules and the dashboard, followed by the text that shows its labels.
func queriesToWatchBy(t *testing.T) (queries []string) {
	var rules struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations map[string]string
			}
		}
	}
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	for _, err := range []error{yaml.Unmarshal(deployFile(t, "alerts.yaml"), &rules), json.Unmarshal(deployFile(t, "dashboard.json"), &dashboard)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, rule := range rules.Groups[0].Rules {
		queries = append(queries, rule.Expr+" "+rule.Annotations["summary"])
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, variable.Query)
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr+" "+target.LegendFormat)
		}
	}
	return queries
}

// labelValues holds the values that each label of a metric has.
type labelValues map[string][]string

func scrapeLabels(client tokenUser) map[string]labelValues {
	client.Get("/readyz").Want(200)
	metrics := map[string]labelValues{}
	for line := range strings.Lines(string(client.Get("/metrics").Want(200).Body)) {
		name := line[:strings.IndexAny(line, "{ ")]
		if metrics[name] == nil {
			metrics[name] = labelValues{"job": {"warren"}, "instance": nil} // Prometheus adds these
		}
		for _, label := range matcher.FindAllStringSubmatch(line, -1) {
			metrics[name][label[1]] = append(metrics[name][label[1]], label[3])
		}
	}
	return metrics
}

func TestTheAlertsAndTheDashboardNameWhatANodeReports(t *testing.T) {
	t.Parallel()
	metrics := scrapeLabels(monitor(t))
	for _, query := range queriesToWatchBy(t) {
		labels := labelValues{}
		for _, found := range selector.FindAllStringSubmatch(query, -1) {
			name, matchers := found[1], found[2]
			if matchers == "(" || name[0] == '$' {
				continue
			}
			if metrics[name] == nil {
				t.Errorf("there is no metric %s, in %s", name, query)
			}
			maps.Copy(labels, metrics[name])
			for _, m := range matcher.FindAllStringSubmatch(matchers, -1) {
				values, exists := metrics[name][m[1]]
				// Grafana fills in a variable, and a healthy node has no failed request to show.
				anyValue := strings.HasPrefix(m[3], "$") || m[1] == "status"
				if !exists || !anyValue && !slices.ContainsFunc(values, regexp.MustCompile("^("+m[3]+")$").MatchString) {
					t.Errorf("%s has no series with %s", name, m[0])
				}
			}
		}
		if len(labels) == 0 {
			t.Errorf("no metric was found in %s", query)
		}
		for _, use := range labelUse.FindAllStringSubmatch(query, -1) {
			for label := range strings.SplitSeq(use[1]+use[2]+use[3], ", ") {
				if _, exists := labels[label]; !exists {
					t.Errorf("no metric has the label %s, in %s", label, query)
				}
			}
		}
	}
}
