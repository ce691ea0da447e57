# Warns in every plan while any subscription of the project loses or strands messages.
check "dead_letters_are_kept" {
  data "deadletter_audit" "project" {
    ignore = ["no-backoff"]
  }

  assert {
    condition = data.deadletter_audit.project.error_count == 0
    error_message = join("\n", [
      for f in data.deadletter_audit.project.findings : "${f.code}: ${f.message}" if f.severity == "error"
    ])
  }
}
