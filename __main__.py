"""The stack's file says what to deploy. Your own resources can build on `platform`."""

from fleetup import Platform

platform = Platform.from_config()
platform.export()
