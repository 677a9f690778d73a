"""Shell in the steps of CI services, each with the variables that its service would have set by then."""
