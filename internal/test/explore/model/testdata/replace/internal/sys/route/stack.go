package route

import "github.com/spinwright/spinwright/internal/test/explore/model"

func Stack() uintptr { return model.Stack() }
