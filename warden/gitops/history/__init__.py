"""What each commit changed in an environment, found by rendering it before and after."""
