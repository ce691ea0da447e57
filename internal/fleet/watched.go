package fleet

import "github.com/deadletter/terraform-provider-deadletter/internal/pipeline"

// Watched reports whether one of the alert policies would tell someone of the pipeline's dead letters.
func Watched(policies []pipeline.AlertPolicy, s pipeline.Spec) bool {
	return newAlerts(policies).watch(s)
}
