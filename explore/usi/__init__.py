"""The USI protocol: talking to outside engines, and acting as one."""
