"""The admission webhook: it gives us new pods only while a leader is able to schedule them."""
