package model

import "time"

// MaxScheduleBytes bounds the JSON of a schedule's message.
const MaxScheduleBytes = 1 << 20

// Timetable says when a schedule ticks. It has either a Cron and its Timezone, or EveryMs.
type Timetable struct {
	Cron, Timezone string
	EveryMs        int64
}

// ScheduleDefinition is what users state of a schedule.
type ScheduleDefinition struct {
	Name string
	Timetable
	Exchange string
	// Message is a JSON object with the fields of a publish.
	Message string
	Paused  bool
	// Owner is the user whose rights its ticks depend on.
	Owner string
}

// Schedule is a schedule as it is at one moment.
type Schedule struct {
	ScheduleDefinition
	// Version changes with each tick and each edit.
	Version   int64
	NextAt    time.Time
	LastAt    *time.Time
	LastError *string
	CreatedAt time.Time
	// ReadAt is the database's time.
	ReadAt time.Time
}
