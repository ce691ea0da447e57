package acctest

import (
	"path/filepath"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/deadletter/terraform-provider-deadletter/internal/provider"
)

// RunCase runs steps of terraform-plugin-testing, which wants an empty plan after each and destroys at the end.
// The provider runs in this process and takes its settings from the environment, so the test cannot be parallel.
func (w *World) RunCase(t *testing.T, cli CLI, steps ...resource.TestStep) {
	t.Helper()
	cliConfig := filepath.Join(t.TempDir(), "cli.tfrc")
	writeCLIConfig(t, cliConfig, t.TempDir())
	env := append(w.Env(), "TF_ACC_TERRAFORM_PATH="+cli.Path, "TF_CLI_CONFIG_FILE="+cliConfig)
	if cli.IsTofu() {
		env = append(env, "TF_ACC_PROVIDER_HOST=registry.opentofu.org") // a label, never contacted
	}
	isolateProcess(t, env)
	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			//nolint:unparam // The testing library sets the signature.
			"deadletter": func() (tfprotov6.ProviderServer, error) { return provider.NewServer(Version), nil },
		},
		Steps: steps,
	})
}
