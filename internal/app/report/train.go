package report

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/train"
)

// A Training is a run of train.Train.
type Training struct {
	*train.Result
	Subject string      // names the model and the data
	Score   train.Score // of the saved model
	Part    string      // of the data that Score is for, such as "test"
}

// Page returns the run's page.
func (t Training) Page() []byte {
	classifier, seconds := t.Loss == train.CrossEntropy, 0.0
	for _, e := range t.Epochs {
		seconds += e.Seconds
	}
	score := fmt.Sprintf("an error (%s) of %s", t.Loss, number(t.Score.Loss))
	if classifier {
		score = percent(t.Score.Accuracy) + " accuracy"
	}
	h := heading{
		subject: t.Subject,
		title:   fmt.Sprintf("Trained to %s on %s %s samples", score, words.Whole(t.Score.Samples), t.Part),
		meaning: fmt.Sprintf("The saved model has the weights of epoch %d, which the upright dash marks. "+
			"These scores are measured on samples, and prove nothing about other inputs.", t.Best),
		facts: []string{
			"Epochs", words.Whole(len(t.Epochs)), "Epoch kept", words.Whole(t.Best), "Time", duration(seconds),
		},
	}
	return build(h, func(p *page) {
		p.section("Learning curves", func() {
			p.grid(func() {
				t.curve(p, "loss", "Loss", "Lower is better. A validation loss that turns upward shows overfitting.",
					axis{label: string(t.Loss), log: true}, func(s train.Score) float64 { return s.Loss })
				if classifier {
					t.curve(p, "accuracy", "Accuracy", "For training, the mean over an epoch as the weights changed.",
						axis{label: "accuracy", format: percent}, func(s train.Score) float64 { return s.Accuracy })
				}
				if classifier && slices.ContainsFunc(t.Epochs, func(e train.Epoch) bool { return e.Epsilon > 0 }) {
					t.curve(p, "robust", "Robust accuracy",
						"An estimate, not a proof. Validation uses the full ε from the start.",
						axis{label: "robust accuracy", format: percent}, func(s train.Score) float64 {
							return s.RobustAccuracy
						})
				}
			})
		})
		p.section("Epochs", func() { t.epochs(p) })
	})
}

func (t Training) curve(p *page, kind, title, caption string, y axis, value func(train.Score) float64) {
	var training, validation []point
	for _, e := range t.Epochs {
		training = append(training, point{float64(e.Number), value(e.Training)})
		if e.Validation.Samples > 0 {
			validation = append(validation, point{float64(e.Number), value(e.Validation)})
		}
	}
	c := &chart{x: axis{label: "epoch", integers: true}, y: y}
	c.x.include(0, float64(len(t.Epochs)))
	c.line("c0", "training", training)
	if validation != nil {
		c.line("c1", "validation", validation)
	}
	p.figure(kind, title, caption, func() { p.draw(c, func() { p.upright(c, "mark", float64(t.Best)) }) })
}

func (t Training) epochs(p *page) {
	spell := func(s train.Score) string {
		if s.Samples == 0 {
			return ""
		} else if t.Loss == train.CrossEntropy {
			return number(s.Loss) + ", " + percent(s.Accuracy) + " right"
		}
		return number(s.Loss)
	}
	rows := [][]string{{"epoch", "training loss", "validation loss", "rate", "time"}}
	for _, e := range t.Epochs {
		rows = append(rows, []string{
			strconv.Itoa(e.Number), spell(e.Training), spell(e.Validation), number(e.Rate), duration(e.Seconds),
		})
	}
	p.table(rows)
}
