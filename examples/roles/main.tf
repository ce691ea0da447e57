# Makes the custom roles deadletter_plan, deadletter_apply and deadletter_on_call in the provider's project.

terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "features" {
  description = "The groups of permissions.tf that the roles get besides core."
  type        = set(string)
  default     = ["alert"]
}

locals {
  groups = [for name in setunion(["core"], var.features) : local.permissions[name]]
  roles  = { plan = ["plan"], apply = ["plan", "apply"], on_call = ["on_call"] }
}

resource "google_project_iam_custom_role" "this" {
  for_each = local.roles

  role_id     = "deadletter_${each.key}"
  title       = "Dead letters: ${replace(each.key, "_", " ")}"
  permissions = flatten([for group in local.groups : [for part in each.value : try(group[part], [])]])
}
