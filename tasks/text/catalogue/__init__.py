"""The text tasks."""
