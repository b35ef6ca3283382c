"""Builds a submission's C++ and HIP against a stand-in for torch's C++ API."""
