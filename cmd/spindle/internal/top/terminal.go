package top

import (
	"errors"

	"github.com/gdamore/tcell/v2"

	"github.com/spindle/spindle/internal/text"
)

// The keys that end [Show].
var (
	ErrQuit        = errors.New("quit")
	ErrInterrupted = errors.New("interrupted")
)

// ErrNoScreen means that [Show] cannot draw on this terminal, and has read no state.
var ErrNoScreen = errors.New("the terminal cannot be drawn on")

var styles = [...]tcell.Style{
	tcell.StyleDefault.Foreground(tcell.ColorGreen),
	tcell.StyleDefault.Foreground(tcell.ColorTeal),
	tcell.StyleDefault.Foreground(tcell.ColorRed),
	tcell.StyleDefault.Foreground(tcell.ColorPurple),
	tcell.StyleDefault.Dim(true),
	tcell.StyleDefault.Foreground(tcell.ColorOlive),
	heading: tcell.StyleDefault.Bold(true),
	warning: tcell.StyleDefault.Foreground(tcell.ColorRed).Bold(true),
}

// Show takes over the terminal until the states end or the user leaves, and then restores it.
func Show(states <-chan State) error {
	screen, err := tcell.NewScreen()
	if err == nil {
		err = screen.Init()
	}
	if err != nil {
		return errors.Join(ErrNoScreen, err)
	}
	defer screen.Fini()
	events, done := make(chan tcell.Event), make(chan struct{})
	defer close(done)
	go screen.ChannelEvents(events, done)
	for state, open := <-states; open; {
		draw(screen, state)
		select {
		case state, open = <-states:
		case event := <-events:
			if err := obey(screen, event); err != nil {
				return err
			}
		}
	}
	return nil
}

func obey(screen tcell.Screen, event tcell.Event) error {
	switch event := event.(type) {
	case nil:
		return ErrQuit
	case *tcell.EventError:
		return event
	case *tcell.EventResize:
		screen.Sync()
	case *tcell.EventKey:
		switch {
		case event.Key() == tcell.KeyCtrlC:
			return ErrInterrupted
		case event.Key() == tcell.KeyCtrlL:
			screen.Sync()
		case event.Key() == tcell.KeyRune && event.Rune() == 'q':
			return ErrQuit
		}
	}
	return nil
}

func draw(screen tcell.Screen, s State) {
	screen.Clear()
	width, height := screen.Size()
	s.Title = "(q quits)  " + s.Title
	for y, l := range frame(s, width, height) {
		x := 0
		for _, s := range l {
			screen.PutStrStyled(x, y, s.text, styles[s.look])
			x += text.Width(s.text)
		}
	}
	screen.Show()
}
