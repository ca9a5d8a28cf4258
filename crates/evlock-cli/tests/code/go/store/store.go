package store

import (
	"database/sql"
	"fmt"
)

type Store struct{ db *sql.DB }

func (s *Store) Find(name string) {
	s.db.Query(fmt.Sprintf("SELECT * FROM items WHERE name = '%s'", name)) // => real supported SQL injection
}

func (s *Store) Save() error { return nil }
