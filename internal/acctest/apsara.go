package acctest

import "github.com/deadletter/terraform-provider-deadletter/internal/sandbox/apsara"

// MountRocketMQ adds RocketMQ and CloudMonitor to the world, with the instance apsara.DefaultInstance.
func (w *World) MountRocketMQ(options apsara.Options) *apsara.Service {
	return apsara.Mount(w.Sandbox, options)
}
