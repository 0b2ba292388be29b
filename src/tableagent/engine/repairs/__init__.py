"""Small named rules that mend what models write without changing what they meant."""
