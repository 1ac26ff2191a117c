"""The four agents, their tools, and the engines that decide which tool to call.

An agent is a `Task`: a request, a handler for each of its tools, and the answer that ends it. `runtime` runs
one, and puts every call to the policy gate first. Each agent is handed only the systems that its manifest
allows, so a fault in the gate still doesn't give the remediator a cluster.
"""
