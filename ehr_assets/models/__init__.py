"""Risk models. `registry` names them; `contract` says what each must do."""
