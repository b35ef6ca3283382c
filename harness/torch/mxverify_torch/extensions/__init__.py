"""Builds a program's C++ and HIP against a stand-in for torch's C++ API."""
