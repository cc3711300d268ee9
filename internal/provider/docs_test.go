package provider_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/baremetal-tf/terraform-provider-baremetal/internal/provider"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/acctest"
	"github.com/baremetal-tf/terraform-provider-baremetal/internal/testing/headings"
)

var checkout = os.DirFS(acctest.Root())

func fileText(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(checkout, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDocs_DescribeEveryAttributeAndShowAnExampleOfEverything(t *testing.T) {
	all, err := provider.New("test").Server().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || len(all.Diagnostics) > 0 {
		t.Fatal(err, all.Diagnostics)
	}
	schemas := map[string]*tfprotov6.Schema{"provider": all.Provider}
	for name, schema := range all.ResourceSchemas {
		schemas["resources/"+name] = schema
	}
	for name, schema := range all.DataSourceSchemas {
		schemas["data-sources/"+name] = schema
	}
	for name, schema := range all.ListResourceSchemas {
		schemas["list-resources/"+name] = schema
	}
	for name, action := range all.ActionSchemas {
		schemas["actions/"+name] = action.Schema
	}
	for name := range all.Functions {
		schemas["functions/"+name] = &tfprotov6.Schema{Block: &tfprotov6.SchemaBlock{}}
	}
	var walk func(string, []*tfprotov6.SchemaAttribute)
	walk = func(parent string, attributes []*tfprotov6.SchemaAttribute) {
		for _, attribute := range attributes {
			if attribute.Description == "" {
				t.Errorf("%s.%s has no description", parent, attribute.Name)
			}
			if attribute.NestedType != nil {
				walk(parent+"."+attribute.Name, attribute.NestedType.Attributes)
			}
		}
	}
	for name, schema := range schemas {
		walk(name, schema.Block.Attributes)
		if _, err := fs.Stat(checkout, "examples/"+name); err != nil {
			t.Errorf("%s has no example", name)
		}
	}
}

func TestDocs_ExplainEveryHeadingAndNoOther(t *testing.T) {
	produced, err := headings.Find(t.Context(), ".")
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, row := range regexp.MustCompile(`(?m)^\| (.+?) \|(.*)\|$`).FindAllStringSubmatch(fileText(t, "templates/guides/errors.md.tmpl"), -1) {
		heading := row[1]
		switch {
		case heading == "Error" || heading == "Warning":
		case !slices.Contains(produced, heading):
			t.Errorf("the errors page has %q, which the code cannot produce", heading)
		case slices.Contains(listed, heading):
			t.Errorf("the errors page has %q twice", heading)
		case slices.ContainsFunc(strings.Split(row[2], "|"), func(cell string) bool { return strings.TrimSpace(cell) == "" }):
			t.Errorf("the errors page does not explain %q", heading)
		}
		listed = append(listed, heading)
	}
	for _, heading := range produced {
		if !slices.Contains(listed, heading) {
			t.Errorf("the errors page lacks %q", heading)
		}
	}
}

func TestDocs_LinkOnlyToWhatExists(t *testing.T) {
	guides, _ := fs.Glob(checkout, "docs/*/*.md")
	for _, page := range append(guides, "README.md", "ARCHITECTURE.md", "docs/index.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(?:#([^)]+))?\)`).FindAllStringSubmatch(fileText(t, page), -1) {
			target := path.Join(path.Dir(page), link[1])
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			} else if link[2] != "" && !regexp.MustCompile(`(?im)^#+ `+strings.ReplaceAll(link[2], "-", `\W+`)+`\W*$`).MatchString(fileText(t, target)) {
				t.Errorf("%s links to the heading %s, which %s lacks", page, link[2], link[1])
			}
		}
	}
	readme := fileText(t, "README.md")
	for _, page := range guides {
		if strings.HasPrefix(page, "docs/guides/") && !strings.Contains(readme, page) {
			t.Errorf("the README does not list %s", page)
		}
	}
	shown := regexp.MustCompile("(?s)```hcl\n(.*?)```").FindStringSubmatch(readme)[1]
	if !strings.Contains(fileText(t, "examples/demo-lab/main.tf"), shown) {
		t.Error("the README's configuration is not that of `make demo-lab`, so nothing runs it")
	}
}
