package acctest

// Workspace returns a workspace with config as its main.tf, whose provider
// defaults to this world's service and project.
func (w *World) Workspace(cli CLI, config string) *Workspace {
	w.t.Helper()
	return NewWorkspace(w.t, cli, w.Env()...).Config(config)
}

// Deadletter returns the deadletter command, set to this world's service and project.
func (w *World) Deadletter() *Program {
	w.t.Helper()
	return NewProgram(w.t, Binary(w.t), w.Env()...)
}

// Gcloud returns gcloud, set to this world's sandbox and project.
func (w *World) Gcloud() *Program {
	w.t.Helper()
	path := findProgram(w.t, "google-cloud-sdk", "GCLOUD_VERSION", "gcloud")
	if path == "" {
		missing(w.t, "gcloud")
	}
	gcloud := NewProgram(w.t, path,
		"CLOUDSDK_CORE_PROJECT="+w.Project,
		"CLOUDSDK_CORE_CHECK_GCE_METADATA=false",
		"CLOUDSDK_CORE_DISABLE_PROMPTS=true",
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
		"CLOUDSDK_SURVEY_DISABLE_PROMPTS=true",
		"CLOUDSDK_CONFIG="+w.t.TempDir(),
		"GCE_METADATA_ROOT="+deadEnd(),
		"GCE_METADATA_IP="+deadEnd(),
	)
	gcloud.Setenv("CLOUDSDK_AUTH_ACCESS_TOKEN_FILE", gcloud.WriteFile("token", "sandbox"))
	for _, api := range []string{"PUBSUB", "CLOUDRESOURCEMANAGER", "SERVICEUSAGE", "MONITORING"} {
		gcloud.Setenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_"+api, "http://"+w.Sandbox.Addr()+"/")
	}
	return gcloud
}
