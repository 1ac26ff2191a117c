variable "repository" {
  description = "The name of an existing repository, without its owner."
  type        = string
}

variable "branch" {
  description = "The branch that is deployed."
  type        = string
  default     = "main"
  validation {
    condition     = can(regex("^[\\w./-]+$", var.branch)) && !startswith(var.branch, "warden/")
    error_message = "Name one branch, with no wildcard, outside warden/."
  }
}

variable "team_ids" {
  description = "The numeric ids of the teams whose people may merge, and make branches and tags."
  type        = set(number)
  validation {
    condition     = length(var.team_ids) > 0
    error_message = "Nobody could merge. Name a team."
  }
}

variable "bot_app_ids" {
  description = "The Apps that may push branches and not merge, such as Renovate, Dependabot or Flux's. Never Warden's."
  type        = set(number)
  default     = []
}

variable "merge_app_ids" {
  description = "The Apps that may also merge, such as GitHub Merge Queue. Never Warden's."
  type        = set(number)
  default     = []
}

variable "required_checks" {
  description = "The checks that a pull request must pass. The template's is `check`."
  type        = set(string)
  default     = ["check"]
}

variable "environments" {
  description = "The environments that only the branch may use, each with its variables."
  type        = map(map(string))
}
