# No physics: only models that learn from the plant alone are compared.
{}
