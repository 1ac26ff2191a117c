"""The environment for Go programs, which by default spend much of their CPU on garbage and idle threads."""

# A small render's garbage is freed by its exit. A run that needs far more than the limit is slower with this.
BRIEF_GO_RUN = {"GOGC": "off", "GOMEMLIMIT": "128MiB"}
# For the lab's servers, which share few cores with their pods. A second thread would mostly look for work.
LONG_GO_RUN = {"GOGC": "300", "GOMAXPROCS": "1"}
