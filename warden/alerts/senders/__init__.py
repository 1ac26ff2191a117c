"""One module for each system that sends alerts.

To add a sender, write a module with `recognises(body)`, which tells its JSON from the others' by shape, and
`read(body, source)`, which returns a Delivery of alerts made by `build_alert`. Then list it in `_SENDERS` in
`alerts/reader.py`.
"""
