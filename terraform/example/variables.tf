variable "google" {
  type = object({ project = string, region = string })
}

variable "azure" {
  type = object({ subscription_id = string, location = string, cluster = string, admin_group_ids = list(string) })
}

variable "github" {
  description = "`subject` is how the repository's OIDC subjects start. See docs/deployment.md."
  type = object({
    owner      = string
    repository = string
    subject    = string
    app_id     = string
    team_ids   = set(number)

    bot_app_ids   = optional(set(number), [])
    merge_app_ids = optional(set(number), [])
  })
}

variable "namespaces" {
  description = "By environment. Each is an estate, at overlays/ENVIRONMENT in the repository."
  type        = map(string)
}

variable "people" {
  description = "Who may use the dashboard: `operator` or `viewer`, by name. Each gets a secret for their token."
  type        = map(string)
  validation {
    condition = length(var.people) > 0 && alltrue([
      for name, role in var.people : can(regex("^[a-z][a-z0-9_-]{0,63}$", name)) && contains(["operator", "viewer"], role)
    ])
    error_message = "Name someone, in lower-case letters, digits, - and _, as an operator or a viewer."
  }
}

variable "ledger_retention" {
  description = "For how long an export can't be deleted. `locked = true` can never be undone."
  type        = object({ days = number, locked = bool })
}

variable "image" {
  description = "Warden's image, by digest. Leave it out until it is pushed and the secrets are filled."
  type        = string
  default     = null
}

variable "notification_channels" {
  description = "Whom Cloud Monitoring tells of a dead letter or a failed export. Set it with `image`."
  type        = list(string)
  default     = []
  validation {
    condition     = var.image == null || length(var.notification_channels) > 0
    error_message = "Name a channel, or nobody would hear of a dead letter or a failed export. See docs/deployment.md."
  }
}

variable "relay_image" {
  description = "The same image, in a registry that the cluster can pull from. Without it there is no relay."
  type        = string
  default     = null
}

variable "gemini" {
  description = "Whether Gemini on Vertex AI drives the agents. Otherwise the rules do."
  type        = bool
  default     = false
}
