"""Formats that are rows and columns, whether in a text file, a workbook or JSON."""
