"""The mechanical half of Zecher's workflows."""
